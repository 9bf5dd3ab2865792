# shellcheck shell=bash
# What study.sbatch and array.sbatch share. They set `job` to the id that names this job alone,
# and `warned` when SIGUSR1 comes. There is no `set -e`: signals interrupt commands here.

readonly stopped=75 # fedtrial's exit status at a checkpoint
# Installing rewrites this path.
program=${FEDTRIAL_PROGRAM:-$(dirname "${BASH_SOURCE[0]}")/../build/fedtrial}
cancelled=
trap 'warned=yes cancelled=yes' TERM

refuse() {
    echo "fedtrial: $*" >&2
    exit 2
}

choose_launcher() {
    local name=mpirun
    [[ $(srun --mpi=list 2>&1) != *pmix* ]] || name=srun
    case ${FEDTRIAL_LAUNCHER:-$name} in
    # The first rank to exit with 75 must not get the others killed; one that crashes must.
    srun) launcher=(srun --mpi=pmix --kill-on-bad-exit=0 --wait=60) ;;
    # Slurm has confined the job already, perhaps to hardware threads that mpirun cannot bind to.
    mpirun) launcher=(mpirun ${SLURM_NTASKS:+-n "$SLURM_NTASKS"} --bind-to none) ;;
    *) refuse "FEDTRIAL_LAUNCHER is srun or mpirun, not '$FEDTRIAL_LAUNCHER'" ;;
    esac
}

# Runs a launcher, and passes the warning on. It is repeated, because a launcher that has not yet
# started its ranks drops it.
supervise() {
    "$@" &
    local pid=$! ticks=0
    while kill -0 $pid 2>/dev/null; do
        if [[ $warned ]] && ((ticks++ % 10 == 0)); then
            kill -USR1 $pid 2>/dev/null
        fi
        sleep 0.5
    done
    wait $pid
}

# During start-up SIGUSR1 kills the launcher or a rank, and the launcher may then kill the rest.
# Once MPICH's mpirun has passed a signal on, it may exit with 0 whatever the ranks did. So after
# the warning only srun's 0 is believed; a study that was in fact done just prints its report again.
was_interrupted() {
    case $1 in
    "$stopped" | $((128 + $(kill -l USR1)))) true ;;
    0) [[ $warned && ${launcher[0]} == mpirun ]] ;;
    1 | 2) false ;;
    *) [[ $warned ]] ;;
    esac
}

# scancel also stops the ranks at a checkpoint, perhaps before its SIGTERM reaches this shell.
# shellcheck disable=SC2154
is_still_wanted() {
    local state
    state=$(squeue --noheader --jobs "$job" --states all --format %T)
    [[ ! $cancelled && ${state:-RUNNING} == RUNNING ]]
}

# run_and_requeue STUDY [FLAG]... does not return.
run_and_requeue() {
    local status launcher
    [[ -x $program ]] || refuse "there is no $program; build it, or set FEDTRIAL_PROGRAM"
    choose_launcher
    echo "Job $job, start $((${SLURM_RESTART_COUNT:-0} + 1)), under ${launcher[0]}: $(date)" >&2
    supervise "${launcher[@]}" "$program" run "$@"
    status=$?
    was_interrupted $status || exit $status
    if is_still_wanted; then
        echo "Requeueing job $job." >&2
        scontrol requeue "$job" || echo "Slurm refused; submit the job again to go on." >&2
    fi
    exit $stopped
}
