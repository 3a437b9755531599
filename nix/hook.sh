# shellcheck shell=bash
# Checks every output of the package. It runs last, since some packages add run paths in their checks.

recipeLintPhase() {
  local name targets=() archs=() flags=()
  for name in $(getAllOutputNames); do
    targets+=("${!name}")
  done
  if declare -p cudaCapabilities &>/dev/null; then
    concatTo archs cudaCapabilities
  else
    read -ra archs <<<"@cudaCapabilities@"
  fi
  concatTo flags recipeLintFlags
  # A builder has a terminal; this keeps the progress bar out of its log.
  TERM=dumb @recipeLint@ "${targets[@]}" "${archs[@]/#/--gpu-arch=}" "${flags[@]}"
}

if [ -z "${dontRecipeLint-}" ]; then
  appendToVar preDistPhases recipeLintPhase
fi
