// Prints a word, to show that Go programs can be built for a guest.
package main

func main() {
	println("hello")
}
