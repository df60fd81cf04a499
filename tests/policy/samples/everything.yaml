# Every form that YAML adds.
mode: whitelist
default: errno(EPERM)
include: ["<stdio>"]
floor: on
guards: {stack: on}
capabilities: [net_raw]
rules:
  - call: open
    args: ["/etc/*", readonly]
    action: allow
  - call: [mkdir, rmdir]
    args: {path: [/var/tmp/a*, 're"^/var/tmp/b[0-9]$"']}
    action: log
  - &curl
    call: connect
    args: {addr: 'inet("127.0.0.0/8", 8000..8099)'}
    via: "libcurl.so*"
    action: allow
  - <<: *curl
    call: bind
  - call: execve
    args: {argv: [git, status]}
    as: root
    action: allow
  - call: "@process"
    except: [execve, clone]
    action: errno(ENOSYS)
  - 'setuid():return(0)'
  - write(9):errno(ENOSPC)
  - 'expect open("/etc/passwd", O_RDONLY):allow'
  - 'expect open("/etc/passwd", O_RDWR):errno(EPERM)'
  - 'expect rmdir("/var/tmp/b1"):log'
  - 'expect mkdir("/var/tmp/apple"):log'
  - 'expect connect(3, inet("127.0.0.1", 8000)) via "libcurl.so.4":allow'
  - 'expect connect(3, inet("127.0.0.1", 8000)):errno(EPERM)'
  - 'expect bind(3, inet("127.0.0.1", 8000)) from "libcurl.so.4":allow'
  - 'expect execve("/bin/sh", argv("git", "status")) as root:allow'
  - 'expect wait4(-1):errno(ENOSYS)'
  - 'expect write(9):errno(ENOSPC)'
  - 'expect write(1):allow'
