//! Operations across slots, in full rings and in subrings.

use chimera_bfv::{SlotMap, Spec};

use crate::support::{Party, wide};

#[test]
fn rows_rotate_swap_and_sum() {
    for slots in [4096, 64, 2] {
        let steps = [1, -1, 0, 37, slots as isize / 2, isize::MIN + 3];
        let powers = (0..11).map(|log| 1 << log);
        let maps = (steps.into_iter().chain(powers)).map(SlotMap::Rotation);
        let maps: Vec<_> = maps.chain([SlotMap::Conjugation]).collect();
        let party = Party::new(&Spec::new(1).slots(slots).build().unwrap(), &maps);
        let (server, (a, x), row) = (&party.server, party.input(1), slots / 2);
        let a = wide(&a);

        for (steps, hoisted) in steps.iter().zip(server.rotate_each(&x, &steps).unwrap()) {
            let ahead = steps.rem_euclid(row as isize) as usize;
            let expected = |j: usize| a[j / row * row + (j + ahead) % row];
            party.check(&hoisted, expected);
            party.check(&server.rotate_rows(&x, *steps).unwrap(), expected);
        }
        party.check(&server.swap_rows(&x).unwrap(), |j| a[(j + row) % slots]);
        let total = a.iter().sum();
        party.check(&server.sum_slots(&x).unwrap(), |_| total);
    }
}
