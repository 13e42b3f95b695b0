//go:build integration

package streamsql

import "testing"

func TestIntegrationLogicAcrossExchanges(t *testing.T) {
	runLogicInCluster(t, "testdata/[ls]*/*.slt", true)
}
