# shellcheck shell=bash disable=SC2034
# The stages of `make adapt`, in their order. With RECORDINGS, they take the place of those in stages.sh.

readonly ADAPTATION=(harvest data tuned vad_data vad report gan)

describe_adaptation() {
  local harvest=$OUT/harvest shipped=$ROOT/pretrained
  recipe=$harvest/recipe.toml
  case $1 in
    harvest)
      earlier=() recipe=${RECIPE:-} command=(adapt harvest --recordings "$RECORDINGS")
      [[ -z ${SPEECH:-} ]] || command+=(--speech "$SPEECH")
      [[ -z ${NOISE:-} ]] || command+=(--noise "$NOISE")
      ;;
    data | vad_data)
      earlier=(harvest) command=(featurize --speech "$harvest/speech" --noise "$harvest/noise")
      [[ -z ${ROOMS:-} ]] || command+=(--rooms "$ROOMS")
      # The detector works at 16 kHz, whatever band the recordings have.
      [[ $1 == data ]] || command+=(--set sample_rate=16000)
      ;;
    tuned)
      family=gan flags=GAN_FLAGS command=(train-gan --data "$OUT/data" --init-from "$shipped/denoiser")
      ;;
    vad)
      family=vad earlier=(vad_data) command=(train-vad --data "$OUT/vad_data" --init-from "$shipped/detector")
      ;;
    report)
      earlier=(tuned) command=(evaluate enhance --noisy "$harvest/held-out" --choose)
      command+=(--model "shipped=$shipped/denoiser" "adapted=$OUT/tuned")
      ;;
    gan)
      earlier=(report vad) recipe='' flags=DELIVER_FLAGS
      command=(adapt deliver --report "$OUT/report" --shipped "$shipped/denoiser" --adapted "$OUT/tuned")
      ;;
  esac
}
