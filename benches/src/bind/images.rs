//! Corners and wavelets.

use isokern::Result;
use isokern::corners::{Color, CornerOptions, ResponseOptions};
use isokern::dwt::{DenoiseOptions, DwtOptions, Wavelet};
use isokern::ndarray::Array1;

use super::{Bound, Placement, misfit};
use crate::{Call, Problem};

impl<'a> Placement<'a> {
    pub(super) fn corners(self, problem: &'a Problem) -> Result<Bound<'a>> {
        let (device, image) = (self.device, self.first(problem)?);
        match problem.call {
            Call::CornerResponse { block } => {
                let options = ResponseOptions::default().block(block);
                self.filling(move |out| device.corner_response_any(image.source(), &options, out))
            }
            Call::Corners {
                limit,
                distance,
                block,
                harris,
                color,
                cells,
            } => {
                let mask = problem
                    .inputs
                    .get(1)
                    .map(|mask| self.input(mask.view()))
                    .transpose()?;
                let response = ResponseOptions::default()
                    .block(block)
                    .harris(harris.then_some(ResponseOptions::HARRIS_K));
                let mut options = CornerOptions::default()
                    .max_corners(limit)
                    .min_distance(distance)
                    .response(response)
                    .color(color.then_some(Color::Rgb));
                if cells > 0 {
                    options = options
                        .cells(cells, cells)
                        .per_cell(limit / (cells * cells));
                }
                let call = move || {
                    let mut options = options.clone();
                    options.mask = mask.as_ref().map(|mask| mask.source());
                    device.corners_any(image.source(), &options)
                };
                Ok(Bound::of(call, |found| {
                    Ok(Array1::from_iter(
                        found
                            .into_frames()
                            .iter()
                            .flatten()
                            .flat_map(|at| [at.x, at.y]),
                    ))
                }))
            }
            _ => misfit(problem),
        }
    }

    pub(super) fn dwt(self, problem: &'a Problem) -> Result<Bound<'a>> {
        let (device, image) = (self.device, self.first(problem)?);
        match problem.call {
            Call::Dwt {
                wavelet,
                levels,
                axes,
                inverse,
            } => {
                let wavelet: Wavelet = wavelet.parse()?;
                let options = DwtOptions::default()
                    .levels(levels)
                    .axes(-(axes as isize)..0)
                    .checked(true);
                self.filling(move |out| match inverse {
                    false => device.dwt_any(image.source(), &wavelet, &options, None, out),
                    true => device.idwt_any(image.source(), &wavelet, &options, 0, None, out),
                })
            }
            Call::Denoise { wavelet, levels } => {
                let (wavelet, options): (Wavelet, _) =
                    (wavelet.parse()?, DenoiseOptions::default().levels(levels));
                Ok(self.allocating(move |out| {
                    device.denoise_any(image.source(), &wavelet, &options, None, out)
                }))
            }
            _ => misfit(problem),
        }
    }
}
