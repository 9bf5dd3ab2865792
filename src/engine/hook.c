#include "engine/hook.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const int CRASHES[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};

static volatile ft_hook running;
static struct sigaction earlier[FT_COUNT(CRASHES)];
static unsigned patience; // seconds

ft_hook ft_enter_hook(ft_hook hook) {
    const ft_hook outer = running;
    running = hook;
    return outer;
}

void ft_name_hook(char *text, size_t size) {
    const ft_choice *choice = running.choice;
    const ft_component *component = choice ? choice->component : NULL;
    if (!component)
        snprintf(text, size, "%s", choice ? choice->kind->name : "a stage");
    else if (component->plugin)
        snprintf(text, size, "the `%s` hook of the %s '%s' (plug-in %016" PRIx64 ")", running.name,
                 choice->kind->name, component->name, component->plugin);
    else
        snprintf(text, size, "the `%s` hook of the %s '%s'", running.name, choice->kind->name,
                 component->name);
}

static void report_crash(int number, siginfo_t *crash, void *unused) {
    (void)unused;
    const ft_choice *choice = running.choice;
    if (!choice || !choice->component || !choice->component->plugin) {
        for (int i = 0; i < FT_COUNT(CRASHES); i++)
            sigaction(CRASHES[i], &earlier[i], NULL);
        raise(number);
        return;
    }
    // No vector is longer than this bound, so a fault below it is an index into a NULL vector.
    const bool is_null = number == SIGSEGV && (uintptr_t)crash->si_addr < (uintptr_t)1 << 30;
    const char *fields = is_null ? running.null_fields : NULL;
    char hook[256], message[1024];
    ft_name_hook(hook, sizeof hook);
    snprintf(message, sizeof message, "fedtrial: %s crashed: %s%s%s\n", hook,
             is_null ? "it used a NULL pointer" : strsignal(number), fields ? "; " : "",
             fields ? fields : "");
    sleep(patience);
    (void)!write(STDERR_FILENO, message, strlen(message));
    _exit(FT_FAILED);
}

void ft_catch_crashes(int rank) {
    // All ranks may crash at once. The launcher ends the others while they wait for their turn, so
    // the message is printed once.
    patience = 3 * (unsigned)FT_MIN(rank, 5);
    static char stack[1 << 16]; // in case the hook has used up its own
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    struct sigaction action = {.sa_sigaction = report_crash, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigfillset(&action.sa_mask);
    for (int i = 0; i < FT_COUNT(CRASHES); i++)
        sigaction(CRASHES[i], &action, &earlier[i]);
}
