/* What is shared with the OpenGL hook, so that this folder's files are all there is to compile. */
#include "../common/stream.c" /* first, since it holds the SDK */

#include "../common/choice.c"
#include "../common/notes.c"
#include "../common/system.c"
#include "../common/visibility.c"
