// When this process should stop at the next round boundary.
#ifndef FT_STUDY_STOP_H
#define FT_STUDY_STOP_H

#include <stdbool.h>

// From now on SIGUSR1, SIGTERM, SIGINT, SIGHUP and a write to a closed pipe ask for a stop.
void ft_stop_on_signals(void);

// Also asks for a stop once ft_now() reaches `deadline`.
void ft_stop_at(double deadline);

bool ft_stop_signalled(void);
bool ft_stop_wanted(void); // by a signal or by the clock

#endif
