# Needs detox installed. In its source tree: make HANDLER_FLAGS='-I../../include -fPIC -shared -nostdlib'
HANDLER_FLAGS = $(shell pkg-config --cflags --libs detox-handler)
CFLAGS = -O2 -Wall

all: clock.so quota.so redirect.so secret.so

%.so: %.c number.h
	$(CC) $(CFLAGS) -o $@ $< $(HANDLER_FLAGS)
