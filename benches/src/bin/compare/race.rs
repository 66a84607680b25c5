//! Times contenders in turn, round after round, so that a change in the machine hits them alike.

use std::time::{Duration, Instant};

use anyhow::Result;

/// The median of this many rounds is reported.
const ROUNDS: usize = 7;

/// A contender's turn lasts at least this long, so that the clock's resolution does not matter.
const TURN: Duration = Duration::from_millis(15);

/// A contender whose single call takes longer than this sits out all but three rounds.
const SLOW: Duration = Duration::from_millis(150);

/// Lets the last contender's threads stop spinning.
const PAUSE: Duration = Duration::from_millis(2);

/// Something that reports how long it takes for a number of calls.
pub struct Contender<'a> {
    pub name: String,
    pub time: Box<dyn FnMut(u32) -> Result<Duration> + 'a>,
}

impl<'a> Contender<'a> {
    /// A contender in this process.
    pub fn new(name: &str, mut run: impl FnMut() -> Result<()> + 'a) -> Self {
        let time = move |calls| {
            let start = Instant::now();
            (0..calls).try_for_each(|_| run())?;
            Ok(start.elapsed())
        };
        Self {
            name: name.into(),
            time: Box::new(time),
        }
    }
}

/// Returns each contender's name and its seconds per call.
pub fn race(mut contenders: Vec<Contender<'_>>) -> Result<Vec<(String, f64)>> {
    let mut samples = vec![Vec::<Duration>::new(); contenders.len()];
    for round in 0..ROUNDS {
        for (contender, samples) in contenders.iter_mut().zip(&mut samples) {
            if round >= 3 && samples[0] > SLOW {
                continue;
            }
            std::thread::sleep(PAUSE);
            // One call warms the caches and the threads, and tells how many make a turn.
            let first = (contender.time)(1)?;
            let estimate = samples.last().map_or(first, |&last| last.min(first));
            let calls = TURN.div_duration_f64(estimate).clamp(1.0, 1e6) as u32;
            samples.push(if first > SLOW {
                first
            } else {
                (contender.time)(calls)? / calls
            });
        }
    }
    let median = |mut samples: Vec<Duration>| {
        samples.sort();
        samples[samples.len() / 2].as_secs_f64()
    };
    Ok(contenders
        .into_iter()
        .map(|each| each.name)
        .zip(samples.into_iter().map(median))
        .collect())
}
