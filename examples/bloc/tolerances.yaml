defaults:
  rtol: 1.0e-4
  atol: 1.0e-10

overrides:
  - model: "TORCH"
    key: "T"
    rtol: 1.0e-3

node_rules:
  - model: "TORCH"
    aliases: { cooler: quench }
