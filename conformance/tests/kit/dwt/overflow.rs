//! Integer wavelets at the limits of their types.

use super::*;

#[test]
fn integer_round_trips_are_exact_even_after_an_overflow() {
    fn check<T: Element>(image: &Array2<T>, options: DwtOptions) {
        let own = inputs::wavelet::<T>(&[Even, Odd, Odd, Even, Odd], 1);
        for wavelet in [Wavelet::CDF53, Wavelet::HAAR, own] {
            let coefficients = forward(image, &wavelet, &options);
            assert_eq!(
                inverse(&coefficients, &wavelet, &options),
                image,
                "{wavelet:?}"
            );
        }
    }
    let options = DwtOptions::default().levels(4);
    check(&array![[9, -4]], options.origin(117, 0));
    check(&array![[1 << 30, -1, 1 << 30, 5]], options);
    check(
        &generate::random::<i32, _>((33, 40), 1),
        options.origin(3, 6),
    );
    check(
        &generate::random::<i16, _>((33, 40), 2),
        options.origin(3, 6),
    );
}

/// Only `i16` has a wider type to compare with. The steps are checked alike for `i32`.
#[test]
fn checked_coefficients_are_right_or_refused() {
    let mut refused = 0;
    for seed in 0..600 {
        let shape = [1 + seed as usize % 7, 1 + seed as usize % 5];
        let image = generate::random::<i16, _>(shape, seed) / (1 + seed as i16 % 3);
        let options = DwtOptions::default()
            .levels(3)
            .origin(seed % 4, seed / 4 % 4);
        let wide = forward(&image.mapv(i32::from), &Wavelet::CDF53, &options);
        match reference().dwt::<i16, _>(&image, &Wavelet::CDF53, &options.checked(true)) {
            Ok(narrow) => assert_eq!(narrow.into_array().unwrap().mapv(i32::from), wide),
            Err(_) => refused += 1,
        }
    }
    assert!((100..500).contains(&refused), "{refused}");
}

#[test]
fn the_largest_difference_that_fits_is_not_refused() {
    let options = DwtOptions::default().checked(true);
    let dwt = |row: [i32; 2]| reference().dwt::<i32, _>(&row, &Wavelet::HAAR, &options);
    assert_eq!(
        dwt([0, i32::MAX]).unwrap().to_vec().unwrap(),
        [i32::MAX / 2, i32::MAX]
    );
    assert_invalid(dwt([-1, i32::MAX]), "overflows i32 at level 1");
}

#[test]
fn a_shrunk_row_that_is_halved_is_right_or_refused() {
    let options = DwtOptions::default().origin(2, 3);
    let (wavelet, shrink) = (&Wavelet::CDF53, &Shrink::soft(0.0));
    let mut refused = 0;
    for step in 0..400 {
        let coefficients = array![[
            16_417 + step,
            i16::MIN + step % 4 * 5000,
            10_039 - 90 * (step % 7)
        ]];
        let wide = inverse(&coefficients.mapv(i32::from), wavelet, &options);
        match reference().idwt_shrunk(&coefficients, wavelet, &options, shrink) {
            Ok(narrow) => assert_eq!(narrow.into_array().unwrap().mapv(i32::from), wide),
            Err(_) => refused += 1,
        }
    }
    assert!((100..400).contains(&refused), "{refused}");
}

#[test]
fn wrapping_is_not_advised_where_it_would_not_invert() {
    let options = DwtOptions::default().checked(true).origin(1, 0);
    let error = reference().dwt::<i16, _>(&array![[20_000i16]], &Wavelet::CDF53, &options);
    assert_eq!(
        error.unwrap_err().to_string(),
        "the wavelet overflows i16 at level 1: use i32"
    );
}
