trace_sources = files('buffers.c', 'lines.c', 'lives.c', 'output.c', 'reader.c', 'records.c', 'seen.c', 'selection.c',
  'shapes.c', 'signals.c', 'structures.c', 'summary.c', 'supervise.c', 'waiting.c')
