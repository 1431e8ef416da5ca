# shellcheck shell=bash disable=SC2034
# The graph of the trainers, for `make all` and `make submit`. Each runs after `data` and before `report`, reads the
# recipe's section of its name, and writes OUT/<stage>. pipeline.sh has the words that describe it:
#   family=NAME        the name in STAGES that selects it
#   needs WORD REMEDY  it is skipped unless the data holds that, as `featurize --holds` says
#   after STAGE FLAG   it waits for that earlier stage, and gets its folder as FLAG

readonly TRAINERS=(gan vad recognizer synthesizer critic actor mimic)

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
      ;;
    actor)
      family=mimic command=(train-mimic actor)
      after critic --critic
      ;;
    mimic)
      family=mimic command=(train-mimic mimic)
      after critic --critic
      after actor --actor
      ;;
  esac
}
