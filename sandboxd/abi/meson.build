shared_sources += files('handover.c', 'host_table.c', 'packets.c', 'patch_lists.c')
