//! The choices that have names parse alike.

use isokern_core::byte_offset::Dialect;
use isokern_core::corners::Gradient;
use isokern_core::dwt::Wavelet;

use crate::known::invalid;

#[test]
fn letter_case_does_not_matter() {
    assert_eq!("CBFlib".parse().ok(), Some(Dialect::Cbflib));
    assert_eq!("Scharr".parse().ok(), Some(Gradient::Scharr));
    assert_eq!("Haar".parse().ok(), Some(Wavelet::HAAR));
}

#[test]
fn an_unknown_name_is_refused_with_the_known_ones() {
    assert_eq!(
        invalid("fabio".parse::<Dialect>()),
        "unknown dialect \"fabio\": choose specification or cbflib"
    );
    assert_eq!(
        invalid("9".parse::<Gradient>()),
        "unknown gradient \"9\": choose 1, 3, 5, 7 or scharr"
    );
    assert_eq!(
        invalid("db4".parse::<Wavelet>()),
        "unknown wavelet \"db4\": choose cdf53, cdf97 or haar"
    );
}
