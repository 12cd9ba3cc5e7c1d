spec:
  inputs:
    mint:
      description: The number of a merge request whose proposed baselines to mint
      default: ""
---
include:
  - local: .gitlab/basemint.yml
    inputs:
      mint: $[[ inputs.mint ]]
