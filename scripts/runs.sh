# shellcheck shell=bash disable=SC2034
# A stage has one run, or several: a trainer has one for each of RECIPES and SEEDS, and `data` one more for each set of
# pairs that the user holds out. A run is named by its folder within OUT, and ends in its stage's name.

# The folder of each combination, with a final slash, and its recipe and seed. Without an experiment it is OUT itself.
declare -a variants=('') recipes=()
declare -A recipe_of=() seed_of=()

resolve_experiment() {
  local seeds=() recipe seed name folder
  split_words recipes "${RECIPES:-}"
  split_words seeds "${SEEDS:-}"
  ((${#recipes[@]} + ${#seeds[@]})) || return 0
  [[ -z ${RECIPES:-} || -z ${RECIPE:-} ]] || fail "give either RECIPE or RECIPES."
  variants=()
  for recipe in "${recipes[@]:-}"; do
    name=
    if [[ -n $recipe ]]; then
      recipe=$(as_path "$recipe")
      [[ -f $recipe ]] || fail "RECIPES has '$recipe', which is not a file."
      name=$(basename "$recipe" .toml)
      name=${name//[^A-Za-z0-9_-]/_}/
      # The datasets and the report take the first one's sections.
      : "${RECIPE:=$recipe}"
    fi
    for seed in "${seeds[@]:-}"; do
      [[ $seed =~ ^(0|[1-9][0-9]{0,8})?$ ]] || fail "SEEDS has '$seed', and each must be a whole number."
      folder=runs/$name${seed:+seed$seed/}
      [[ ! -v seed_of[$folder] ]] || fail "two runs would share $OUT/$folder: give each seed once, and each recipe its own name."
      variants+=("$folder") recipe_of[$folder]=$recipe seed_of[$folder]=$seed
    done
  done
}

# All runs share one dataset, so a recipe that asks for another would be silently overruled.
check_recipes_agree() {
  local recipe first='' keys
  for recipe in "${recipes[@]}"; do
    keys=$("$BINARIES/featurize" --keys --recipe "$(as_path "$recipe")") || exit
    [[ $keys == "${first:=$keys}" ]] || fail "$recipe and $RECIPE differ in [featurize], and RECIPES share one dataset."
  done
}

is_trainer() { ! is_adapting && contains "$1" "${TRAINERS[@]}"; }

# runs_of STAGE: sets the array `runs`.
runs_of() {
  runs=("$1")
  if is_trainer "$1"; then
    runs=("${variants[@]/%/$1}")
  elif [[ $1 == data ]]; then
    [[ -z ${VALID_CLEAN:-} ]] || runs+=(valid_data)
    [[ -z ${TEST_CLEAN:-} ]] || runs+=(test_data)
  fi
}

# system_of RUN: prints the report's name for it, such as gan-wide-seed0.
system_of() {
  local variant=${1%/*}
  variant=${variant#runs/}
  printf '%s\n' "${1##*/}-${variant//\//-}"
}
