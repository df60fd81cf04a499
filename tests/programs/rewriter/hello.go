// A Go program that asks for its parent's PID from a function of its own, on a goroutine.
package main

import "syscall"

//go:noinline
func ask() int {
	return syscall.Getppid()
}

func main() {
	answer := make(chan int)
	go func() { answer <- ask() }()
	println(<-answer)
}
