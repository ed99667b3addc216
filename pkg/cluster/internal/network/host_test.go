package network

import (
	"encoding/binary"
	"fmt"
	"testing"
)

func TestParseRoutes(t *testing.T) {
	row := func(destination, mask [4]byte) string {
		return fmt.Sprintf("eth0\t%08X\t00000000\t0001\t0\t0\t0\t%08X\t0\t0\t0\n", binary.NativeEndian.Uint32(destination[:]), binary.NativeEndian.Uint32(mask[:]))
	}
	table := "Iface\tDestination\tGateway\tFlags\tRefCnt\tUse\tMetric\tMask\tMTU\tWindow\tIRTT\n" +
		row([4]byte{}, [4]byte{}) + row([4]byte{128}, [4]byte{128}) +
		row([4]byte{172, 30, 2}, [4]byte{255, 255, 254}) + row([4]byte{10}, [4]byte{255})
	if got := fmt.Sprint(parseRoutes(table)); got != "[172.30.2.0/23 10.0.0.0/8]" {
		t.Errorf("got %s", got)
	}
}
