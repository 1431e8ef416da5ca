# shellcheck shell=bash disable=SC2034
# The graph of the trainers, for `make all` and `make submit`. Each runs after `data` and before `report`, reads the
# recipe's section of its name, and writes OUT/<stage>. pipeline.sh has the words that describe it:
#   family=NAME        the name in STAGES that selects it; without one it never runs
#   needs WORD REMEDY  it is skipped unless the data holds that, as `featurize --holds` says
#   after STAGE FLAG   it waits for that earlier stage, and gets its folder as FLAG

readonly TRAINERS=(gan vad recognizer synthesizer critic actor mimic)

# With CRITIC, the actors take that model, and no critic is trained.
with_critic() {
  if [[ -n ${CRITIC:-} ]]; then
    command+=(--critic "$CRITIC")
    needs noise "NOISE or NOISY"
  else
    after critic --critic
  fi
}

describe_trainer() {
  case $1 in
    gan)
      family=gan command=(train-gan)
      needs noise "NOISE or NOISY"
      ;;
    vad)
      family=vad command=(train-vad)
      ;;
    recognizer)
      family=ppg command=(train-ppg recognizer)
      needs transcripts TEXT
      ;;
    synthesizer)
      family=ppg command=(train-ppg synthesizer)
      after recognizer --recognizer
      ;;
    critic)
      family=mimic command=(train-mimic critic)
      if ! data_holds ctm; then
        needs transcripts "CTM or TEXT"
        after recognizer --aligner
      fi
      needs noise "NOISE or NOISY"
      [[ -z ${CRITIC:-} ]] || family=
      ;;
    actor)
      family=mimic command=(train-mimic actor)
      with_critic
      ;;
    mimic)
      family=mimic command=(train-mimic mimic)
      with_critic
      after actor --actor
      ;;
  esac
}
