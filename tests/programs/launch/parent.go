// Prints its parent's PID. The runtime has started several threads by then.
package main

import (
	"os"
	"strconv"
)

func main() {
	os.Stdout.WriteString(strconv.Itoa(os.Getppid()) + "\n")
}
