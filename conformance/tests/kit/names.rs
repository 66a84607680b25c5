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
        invalid("db9".parse::<Wavelet>()),
        "unknown wavelet \"db9\": choose one of cdf53, cdf97, haar, db1, db2, db3, db4, db5, db6, db7, db8, \
         sym4, sym5, sym6, sym7, sym8, coif1, coif2, bior2.2, bior4.4"
    );
}
