#include "study/stop.h"

#include <math.h>
#include <signal.h>
#include <stddef.h>

#include "base/clock.h"

static volatile sig_atomic_t signalled;
static double stop_time = INFINITY;

static void note_signal(int number) {
    (void)number;
    signalled = 1;
}

void ft_stop_on_signals(void) {
    struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
    sigemptyset(&action.sa_mask);
    sigaction(SIGUSR1, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGPIPE, &action, NULL);
    // Under nohup the job is meant to outlive its terminal.
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaction(SIGHUP, &action, NULL);
    // A second Ctrl-C ends the process at once.
    action.sa_flags |= SA_RESETHAND;
    sigaction(SIGINT, &action, NULL);
    // Past a limit on file size, a write should fail as it does on a full disk.
    signal(SIGXFSZ, SIG_IGN);
}

void ft_stop_at(double deadline) {
    stop_time = deadline;
}

bool ft_stop_signalled(void) {
    return signalled;
}

bool ft_stop_wanted(void) {
    return signalled || ft_now() >= stop_time;
}
