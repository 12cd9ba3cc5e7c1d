//! Baselines of many runs.

mod cycle;
mod real;
mod verdicts;

use crate::support::World;

/// `y` follows `x` closely, and `sum` is that of both. Each `#` line may be replaced by a change.
const MODEL: &str = r##"
function normal(  sum, nth) {
    for (nth = 0; nth < 12; nth++) sum += (state = state * 16807 % 2147483647) / 2147483647
    return sum - 6
}
BEGIN {
    member = ENVIRON["BASEMINT_MEMBER"]; out = ENVIRON["BASEMINT_OUTPUT_DIR"]
    #member
    state = member * member * 7919 + 12345; normal()
    x = 100 + normal(); y = x + 0.05 * normal(); z = 10 + normal(); rows = 4; word = "done"; first = 1
    #values
    sum = x + y; seed = 1000 + member; constant = 9.81
    #derived
    printf "seed,x,y,sum,z,constant\n%d,%.17g,%.17g,%.17g,%s,%.17g\n", seed, x, y, sum, z, constant > (out "/means.csv")
    print "place,level" > (out "/profile.csv")
    for (nth = 0; nth < rows; nth++) printf "%d,%.9f\n", (nth + first) % rows, 50 + normal() > (out "/profile.csv")
    print word > (out "/status.txt")
}
"##;

impl World {
    /// The case `a` of [`MODEL`], with no baseline yet. Each run notes its number in `../ran`.
    fn ensemble() -> Self {
        let world = Self::plain();
        world
            .write("model.awk", MODEL)
            .write("sim.sh", "echo $BASEMINT_MEMBER >> ../ran\nawk -f model.awk\n");
        world.set_for_case("ensemble = { members = 30, check = 3 }");
        world
    }

    fn change(&self, place: &str, code: &str) -> &Self {
        self.write("model.awk", MODEL).replace("model.awk", place, code)
    }

    /// The members that have run since it was last asked, in order.
    fn ran(&self) -> Vec<u32> {
        let mut numbers = Vec::from_iter(self.read("../ran").lines().map(|line| line.parse().unwrap()));
        self.write("../ran", "");
        numbers.sort_unstable();
        numbers
    }
}
