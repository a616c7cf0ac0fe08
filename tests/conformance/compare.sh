#!/usr/bin/env bash
# Runs the probes on this machine's H100 or B200, then in the simulator, and prints where the two differ.
#   compare.sh BUILD_FOLDER RECORDINGS_FOLDER [GROUP...]
# The card's recordings are left in RECORDINGS_FOLDER. Exits 0 if all agree, 1 if not, and 2 without a usable card.
# B200SIM_CARD_LAUNCHER, if set, goes before each command that uses the card: `srun --gpus=1`, for example.
set -uo pipefail
if (($# < 2)); then
  echo "usage: $0 BUILD_FOLDER RECORDINGS_FOLDER [GROUP...]" >&2
  exit 2
fi
b200sim=$1/bin/b200sim
probes=$1/tests/programs/conformance
recordings=$2
shift 2
read -ra launcher <<<"${B200SIM_CARD_LAUNCHER:-}"

if ! card=$("${launcher[@]}" "$probes" card); then
  echo "The comparison needs an H100 or a B200, and its driver." >&2
  exit 2
fi
if (($#)); then groups=("$@"); else mapfile -t groups < <("$b200sim" run -- "$probes" groups "$card"); fi
mkdir -p "$recordings" || exit 2

differing=()
for group in "${groups[@]}"; do
  file=$recordings/$group.zst
  "${launcher[@]}" "$probes" record "$group" "$file"
  (($? < 2)) || exit 2
  # Some probes are wrong on purpose. The simulator's reports of those go to the log, and spoil its exit status.
  verdict=$("$b200sim" run --device "$card" --no-check --exact-mma -- "$probes" check "$group" "$file" \
    2>"$recordings/$group.log")
  echo "$verdict"
  [[ $verdict == "$group: all "* ]] || differing+=("$group")
done

if ((${#differing[@]})); then
  echo "The simulator differs from this card in: ${differing[*]}. Please send $recordings with a bug report."
  exit 1
fi
echo "The simulator agrees with this card in every probe."
