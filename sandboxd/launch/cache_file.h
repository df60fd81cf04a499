/* Opens the file of the site cache; see sandboxd/supervisor/site_cache.h. */
#pragma once

/* A close-on-exec descriptor, or -1 if the user has no cache directory or anything about the file is amiss. */
int cache_file_open(void);
