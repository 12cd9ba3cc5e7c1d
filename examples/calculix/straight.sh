# Prints one deck with the step of beamwrite and that of beamread, and no restart between them.
set -euo pipefail
decks=/usr/share/doc/calculix-ccx-test/examples/test
prints='/^\*NODE PRINT/,/^S$/'

# Like the restarted run, it prints the results of the second step alone.
zcat -f "$decks"/beamwrite.inp* | sed -e '/^\*RESTART/d' -e "${prints}d"
zcat -f "$decks"/beamread.inp* | sed -e '/^\*RESTART/d' -e '/^\*END STEP/d'
zcat -f "$decks"/beamwrite.inp* | sed -n "${prints}p"
echo '*END STEP'
