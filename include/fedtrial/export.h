// Marks the functions that a plug-in may call. The program hides all others.
#ifndef FEDTRIAL_EXPORT_H
#define FEDTRIAL_EXPORT_H

#define FT_API __attribute__((visibility("default")))

#endif
