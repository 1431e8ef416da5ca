# shellcheck shell=bash disable=SC2034
# The stages of `make adapt`, in their order. With RECORDINGS, they take the place of those in stages.sh.

readonly ADAPTATION=(harvest data tuned vad_data vad remixed report gan)

describe_adaptation() {
  local harvest=$OUT/harvest shipped=$ROOT/pretrained
  local models=(--model "shipped=$shipped/denoiser" "adapted=$OUT/tuned")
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
    remixed)
      earlier=(tuned) command=(evaluate enhance "${models[@]}" --metrics 'pesq_wb,stoi,si_sdr')
      command+=(--clean "$harvest/remixed/clean" --noisy "$harvest/remixed/noisy")
      ;;
    report)
      earlier=(remixed) command=(evaluate enhance "${models[@]}" --noisy "$harvest/held-out" --choose "$OUT/remixed")
      ;;
    gan)
      earlier=(report vad) recipe='' flags=DELIVER_FLAGS
      command=(adapt deliver --report "$OUT/report" --shipped "$shipped/denoiser" --adapted "$OUT/tuned")
      ;;
  esac
}
