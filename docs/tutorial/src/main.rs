//! Keeps the best score of each game while new scores arrive. `--buckets` applies the fix that
//! the tutorial arrives at.

use differential_dataflow::input::Input;

const GAMES: u64 = 8;
const PLAYERS: u64 = 1_000_000;
const BUCKETS: u64 = 256;
const FIRST_SCORES: usize = 200_000;
const SCORES_PER_ROUND: usize = 100;
const ROUNDS: u64 = 200;

/// A score and the player who made it.
type Entry = (u64, u64);

/// Picks the highest of a key's entries, which come sorted.
fn best<K>(_key: &K, entries: &[(&Entry, isize)], output: &mut Vec<(Entry, isize)>) {
    output.extend(entries.last().map(|(entry, _)| (**entry, 1)));
}

fn main() {
    let (fix, args): (Vec<_>, Vec<_>) = std::env::args().partition(|arg| arg == "--buckets");
    let buckets = !fix.is_empty();

    timely::execute_from_args(args.into_iter(), move |worker| {
        tautline_timely::attach(worker);

        let (mut input, probe) = worker.dataflow::<u64, _, _>(|scope| {
            let (input, mut scores) = scope.new_collection::<(u64, Entry), isize>();
            if buckets {
                scores = scores
                    .map(|(game, (score, player))| ((game, player % BUCKETS), (score, player)))
                    .reduce_named("BestOfBucket", best)
                    .map(|((game, _), entry)| (game, entry));
            }
            (input, scores.reduce_named("BestOfGame", best).probe().0)
        });

        let mut random = fastrand::Rng::with_seed(worker.index() as u64);
        for round in 0..=ROUNDS {
            let scores = if round == 0 { FIRST_SCORES } else { SCORES_PER_ROUND };
            for _ in 0..scores / worker.peers() {
                input.insert((random.u64(..GAMES), (random.u64(..), random.u64(..PLAYERS))));
            }
            input.advance_to(round + 1);
            input.flush();
            while probe.less_than(input.time()) {
                worker.step_or_park(None);
            }
        }
    })
    .expect("timely could not start");
}
