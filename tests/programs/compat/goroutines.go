// goroutines MODE [FILE...]: a static Go program for the compatibility tests.
package main

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

// Does file I/O at the given depth, so that calls meet every amount of room on the stack.
func descend(depth int, name string) int {
	var padding [24]byte
	if depth > 0 {
		padding[depth%24] = 1
		return descend(depth-1, name) + int(padding[(depth+1)%24])
	}
	data, err := os.ReadFile(name)
	if err != nil {
		panic(err)
	}
	return len(data)
}

func crowd() {
	var total, stop atomic.Int64
	var group sync.WaitGroup
	for i := 0; i < 16; i++ {
		if err := os.WriteFile(strconv.Itoa(i), make([]byte, i*100), 0o600); err != nil {
			panic(err)
		}
	}
	go func() {
		for stop.Load() == 0 {
			runtime.GC()
		}
	}()
	// Only a signal can preempt this one for the collector.
	go func() {
		for stop.Load() == 0 {
		}
	}()
	room := make(chan bool, 500)
	for i := 0; i < 10000; i++ {
		group.Add(1)
		go func(i int) {
			defer group.Done()
			room <- true
			total.Add(int64(descend(i%200, strconv.Itoa(i%16))))
			<-room
		}(i)
	}
	group.Wait()
	stop.Store(1)
	output, err := exec.Command("/bin/echo", "child").Output()
	fmt.Println(total.Load(), string(output), err)
}

func main() {
	switch os.Args[1] {
	case "crowd":
		crowd()
	case "clock":
		fmt.Println(time.Now().Year())
	case "parent":
		fmt.Println("parent", os.Getppid())
	}
	for _, name := range os.Args[2:] {
		if _, err := os.ReadFile(name); err != nil {
			fmt.Println(err)
		} else {
			fmt.Println("opened")
		}
	}
}
