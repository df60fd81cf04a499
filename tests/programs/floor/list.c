/* Fails unless it can open a folder for listing. */
#include <dirent.h>

int main(int argc, char **argv)
{
	DIR *folder = argc > 1 ? opendir(argv[1]) : 0;

	return !folder || closedir(folder);
}
