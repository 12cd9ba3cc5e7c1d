# Runs before each command, so that a background job or a substitution that fails is a failing step.
# The shell forgets a job once it has ended, so each is noted as it starts.
_basemint_jobs=' ' _basemint_last= _basemint_ended=0
_basemint_note() {
    [[ ${!:-} == "$_basemint_last" ]] || { _basemint_last=$!; _basemint_jobs+="$! "; }
}
# 127 is a job of another shell, and 143 one that the script itself has ended.
_basemint_collect() {
    local job status failed=0
    for job; do
        _basemint_jobs=${_basemint_jobs/ $job / } status=0
        builtin wait "$job" 2> /dev/null || status=$?
        [[ $status == 0 || $status == "$_basemint_ended" || ($status == 127 && $BASH_SUBSHELL != 0) ]] || failed=$status
    done
    return $failed
}
kill() {
    _basemint_ended=143
    builtin kill "$@"
}
pkill() {
    _basemint_ended=143
    command pkill "$@"
}
wait() {
    local job failed=0
    _basemint_note
    case ${1:-} in
        -*) _basemint_jobs=' '; builtin wait "$@" || failed=$? ;;
        '') _basemint_collect $_basemint_jobs || failed=$?; builtin wait ;;
        *) for job; do _basemint_jobs=${_basemint_jobs/ $job / }; builtin wait "$job" || failed=$?; done ;;
    esac
    return $failed
}
_basemint_end() {
    local job status=$?
    _basemint_note
    for job in $_basemint_jobs; do
        [[ $status != 0 ]] || builtin kill -0 "$job" 2> /dev/null || _basemint_collect "$job" || status=$?
    done
    exit $status
}
_basemint_step_failed() {
    [[ $- != *e* ]] || { echo "exit status $1: $BASH_COMMAND" >&2; builtin kill -USR2 $$; }
}
trap 'exit 1' USR2
trap _basemint_end EXIT
trap '{ _basemint_note "$_"; } 2> /dev/null' DEBUG
