//! PNG is compared by pixels.

use basemint_needs::needs;

use super::{assert_verdicts, written_by};

#[needs("python")]
#[test]
fn only_pixels_count() {
    let folder = written_by("images.py");
    let touched = "2 of 200 pixels differ, by up to 5 levels of 255 at x=7, y=3 …";
    let refused = |cause: &str| format!("unreadable: new file: cannot be read as PNG: {cause}");
    assert_verdicts(
        folder.path(),
        &[
            ("base.png", "friday.png", "", "equivalent"),
            ("base.png", "stored.png", "", "equivalent"),
            ("base.png", "alpha.png", "", "equivalent"),
            ("base.png", "palette.png", "", "equivalent"),
            ("base.png", "deep.png", "", "equivalent"),
            ("base.png", "interlaced.png", "", "equivalent"),
            ("grey.png", "grey as colour.png", "", "equivalent"),
            ("grey.png", "deep grey.png", "", "equivalent"),
            ("bits.png", "bits as colour.png", "", "equivalent"),
            ("base.png", "deep and off.png", "", "200 of 200 pixels differ, by up to 0.00389 levels …"),
            ("base.png", "see-through.png", "", "… pixels differ, by up to 255 levels of 255 at x=0, y=0"),
            ("base.png", "touched.png", "", touched),
            ("base.png", "touched.png", "{ pixel_threshold = 4 }", "1 of 200 pixels differ…"),
            ("base.png", "touched.png", "{ pixel_threshold = 5 }", "equivalent"),
            ("base.png", "touched.png", "{ pixel_share = 0.009 }", touched),
            ("base.png", "touched.png", "{ pixel_share = 0.01 }", "equivalent"),
            ("base.png", "cropped.png", "", "size changed from 20x10 pixels to 20x9 pixels"),
            ("base.png", "animated.png", "", &refused("it is animated; …")),
            ("base.png", "huge.png", "", &refused("60000x60000 pixels are more than the limit …")),
            ("base.png", "hollow.png", "", &refused("…")),
            (
                "base.png",
                "huge and interlaced.png",
                "",
                &refused("it is interlaced and takes more than 64 MiB…"),
            ),
        ],
    );
}
