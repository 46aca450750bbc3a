package op_test

import (
	"context"
	"testing"
	"testing/synctest"

	"pillion/internal/op"
)

func TestLeavingEarlyLetsNobodyOvertake(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var q op.Queue
		first, second, third := q.Join(), q.Join(), q.Join()
		gaveUp, cancel := context.WithCancel(t.Context())
		cancel()
		if first.Wait(t.Context()) != nil || second.Wait(gaveUp) == nil {
			t.Fatal("only the first may have its turn")
		}
		second.Leave()
		served := make(chan error, 1)
		go func() { served <- third.Wait(t.Context()) }()
		if synctest.Wait(); len(served) > 0 {
			t.Fatal("the third overtook the first")
		}
		first.Leave()
		if err := <-served; err != nil {
			t.Fatal(err)
		}
	})
}
