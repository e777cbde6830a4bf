//go:build linux

package plugin_test

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// BenchmarkExplain pipes 2 GiB through the plugin, with one record in 1,000 a refusal, and reports
// the process's peak memory.
func BenchmarkExplain(b *testing.B) {
	const size, refusalEvery = 2 << 30, 1000
	record := func(file string, index int) string {
		text, err := os.ReadFile(filepath.Join("testdata", "common", file))
		require.NoError(b, err)
		return strings.Split(string(text), "\n")[index]
	}
	for _, input := range []struct{ name, file, open, separator, end string }{
		{"Log", "operator.log", "", "\n", ""},
		{"AuditLines", "audit.log", "", "\n", ""},
		{"AuditArray", "audit.log", "[", ",", "]"},
	} {
		b.Run(input.name, func(b *testing.B) {
			refusal := record(input.file, 1)
			block := strings.Repeat(record(input.file, 0)+input.separator, refusalEvery-1) + refusal + input.separator
			measure(b, size, input.open, block, refusal+input.end)
		})
	}
}

// BenchmarkExplainYAML pipes one List of 200 MB through the plugin, as `oc get -o yaml` prints it.
func BenchmarkExplainYAML(b *testing.B) {
	const size = 200e6
	const metadata = "  metadata:\n    creationTimestamp: \"2026-03-01T00:00:00Z\"\n    name: checkout-5d9545df59-qnhgc\n" +
		"    namespace: shop\n    uid: 074472fc-d425-4ec9-9707-2c987d859335\n"
	const variable = "      - name: POD_NAMESPACE\n        valueFrom:\n          fieldRef:\n            fieldPath: " +
		"metadata.namespace\n"
	for _, input := range []struct{ name, item string }{
		{"Pods", "- apiVersion: v1\n  kind: Pod\n" + metadata + "  spec:\n    containers:\n    - env:\n" +
			strings.Repeat(variable, 100)},
		{"ConfigMaps", "- apiVersion: v1\n  kind: ConfigMap\n" + metadata + "  data:\n    a: " +
			strings.Repeat("setting ", 100) + "\n"},
	} {
		b.Run(input.name, func(b *testing.B) {
			measure(b, size, "apiVersion: v1\nitems:\n", input.item, "kind: List\n",
				filepath.Join("testdata", "common", "operator.log"))
		})
	}
}

// measure has the plugin explain a stream in which the block repeats, beside the common cluster and any other files.
func measure(b *testing.B, size int, opening, block, end string, files ...string) {
	b.SetBytes(int64(size))
	for b.Loop() {
		var output bytes.Buffer
		arguments := append([]string{"explain", filepath.Join("testdata", "common", "cluster.yaml"), "-"}, files...)
		plugin := exec.Command(filepath.Join(binDir, "kubectl-ownerfix"), arguments...)
		plugin.Stdout, plugin.Stderr = &output, &output
		in, err := plugin.StdinPipe()
		require.NoError(b, err)
		require.NoError(b, plugin.Start())
		for _, text := range slices.Concat([]string{opening}, slices.Repeat([]string{block}, size/len(block)),
			[]string{end}) {
			_, err := io.WriteString(in, text)
			require.NoError(b, err)
		}
		peak := peakMiB(plugin.Process.Pid)
		require.NoError(b, in.Close())
		for latest := peak; latest > 0; latest = peakMiB(plugin.Process.Pid) {
			peak = latest
			time.Sleep(time.Millisecond)
		}
		b.ReportMetric(peak, "peak-MiB")
		require.NoError(b, plugin.Wait(), output.String())
		require.Contains(b, output.String(), "Missing:   update widgets.example.com/finalizers")
	}
}

var peakField = regexp.MustCompile(`VmHWM:\s*(\d+)`)

// peakMiB reads a process's peak so far, or zero once it has ended. The figure in its resource usage will not do,
// since that can be the peak of the process that started it.
func peakMiB(pid int) float64 {
	status, _ := os.ReadFile(filepath.Join("/proc", strconv.Itoa(pid), "status"))
	m := peakField.FindSubmatch(status)
	if m == nil {
		return 0
	}
	kib, _ := strconv.Atoi(string(m[1]))
	return float64(kib) / 1024
}
