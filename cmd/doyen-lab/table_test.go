package main

import "testing"

func TestTablePicksRowsAlgorithmsAndTrials(t *testing.T) {
	experiment(t, "table WAN-2 start-lan-5 --trials 3", 0, "| Ring", "\nwan-2 ", "\nstart-lan-5 ", "3/3", "met")
	experiment(t, "table lan-5 --algorithm mesh --trials 1", 0, "not judged: 1.15 × best rival")
	experiment(t, "table lan-5 --algorithm ring --trace", 0, "n5 crashed", "n4 is leader")
	experiment(t, "table leip* --maps nowhere", 0, "leipzig-210 is left out")
	experiment(t, "table onset-* --list", 0, "onset-lan-2\nonset-lan-5\n")
	experiment(t, "table lan-6", 2, `no row matches "lan-6"`)
	experiment(t, "table lan-5 --trace", 2, "one --algorithm")
	experiment(t, "table --trials -1", 2, "--trials")
}
