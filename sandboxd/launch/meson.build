launch_sources = []
