//! Arrays on other grids, in other orders and with other signs.

use basemint_needs::needs;

use super::{assert_verdicts, written_by};

#[needs("python")]
#[test]
fn each_setting_passes_what_it_is_for_and_no_real_change() {
    let folder = written_by("arranged.py");
    let (along, any, columns) = ("{ interpolate = 't' }", "{ order = 'any' }", "{ free_sign = 'columns' }");
    let (types, alias) = ("{ types = 'any' }", "{ aliases = { u = 'v' } }");
    for (extensions, baseline, new, rule, expected) in [
        ("nc h5", "coarse", "fine", along, "equivalent"),
        ("nc h5", "coarse", "spike", along, "u: 1 of 12 values differ; at [t=0.5, …"),
        ("nc h5", "spike", "coarse", along, "u: …"),
        ("nc h5", "coarse", "short", along, "t: range changed from 0.0 .. 4.0 to 0.0 .. 3.0"),
        ("nc h5", "coarse", "longer", "{ first = 3 }", "equivalent"),
        ("nc h5", "fine", "spike", "{ first = 2 }", "u: …"),
        ("nc h5", "coarse", "spike", "{ last = 1 }", "equivalent"),
        ("nc", "field", "turned", any, "equivalent"),
        ("nc", "field", "relabelled", any, "u: 6 of 9 values differ…"),
        ("h5", "field", "shuffled", any, "equivalent"),
        ("h5", "field", "torn", any, "u: 6 of 9 values differ…"),
        ("nc h5", "field", "column", columns, "equivalent"),
        ("nc h5", "field", "row", columns, "u: …"),
        ("nc h5", "field", "row", "{ free_sign = 'rows' }", "equivalent"),
        ("nc h5", "field", "column", "{ free_sign = 'all' }", "u: …"),
        ("npy h5", "modes", "flipped modes", columns, "equivalent"),
        ("npy h5", "modes", "conjugate", columns, "…4 of 4 values differ"),
        ("nc h5", "field", "narrow", types, "equivalent"),
        ("nc h5", "field", "narrow and wrong", types, "id: 3 of 3 values differ…"),
        ("nc h5", "field", "renamed", alias, "equivalent"),
        ("nc h5", "field", "renamed and wrong", alias, "v: 9 of 9 values differ…"),
    ] {
        for extension in extensions.split(' ') {
            let [old, fresh] = [baseline, new].map(|stem| format!("{stem}.{extension}"));
            assert_verdicts(folder.path(), &[(&old, &fresh, rule, expected)]);
        }
    }
}
