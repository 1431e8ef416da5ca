use crate::graphs::{differencing_mapper, mapper_of_all_operators};

#[test]
fn each_frame_comes_as_late_as_stated_with_the_ends_repeated() {
    let mapper = differencing_mapper();
    let features = [1.0, 10.0, 2.0, 20.0, 4.0, 40.0];
    let (mut stream, mut mapped) = (mapper.stream(), Vec::new());
    for (taken, frame) in (1..).zip(features.chunks(2)) {
        stream.push(frame, &mut mapped).unwrap();
        assert_eq!(taken - mapped.len() / 2, mapper.delay_frames());
    }
    stream.finish(&mut mapped).unwrap();
    assert_eq!(mapped, [-1.0, -10.0, -3.0, -30.0, -2.0, -20.0]);
    assert_eq!(mapper.map(&features).unwrap(), mapped);
    assert_eq!(mapper.map(&features[..2]).unwrap(), [0.0, 0.0]);
    assert!(mapper.map(&[]).unwrap().is_empty());
}

#[test]
fn part_of_a_frame_or_a_value_that_is_no_number_is_refused() {
    for features in [&[1.0][..], &[1.0, f32::NAN]] {
        assert!(differencing_mapper().map(features).unwrap_err().is_misuse());
    }
}

#[test]
fn the_operators_of_exports_allocate_nothing() {
    let (mut stream, mut mapped) = (mapper_of_all_operators().stream(), Vec::with_capacity(8));
    let mut push = || stream.push(&[1.0, 2.0, 3.0, 4.0], &mut mapped).unwrap();
    push();
    assert_eq!(allocation_counter::measure(push).count_total, 0);
    // The maximum and the minimum leave the transposed frame.
    let expected = [1f32, 3.0, 2.0, 4.0].map(|x| -0.01 * (1.0 + (-x.sqrt()).exp()).recip().tanh());
    assert!(mapped.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-7), "{mapped:?}");
}
