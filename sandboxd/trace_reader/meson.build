trace_sources = files('format_json.c', 'format_lines.c', 'format_summary.c', 'output.c', 'print_buffers.c',
  'print_signals.c', 'print_structures.c', 'print_waits.c', 'printers.c', 'reader.c', 'run_traced.c', 'selection.c',
  'thread_events.c', 'traced_call.c')
