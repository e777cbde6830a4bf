package denial_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ownerfix/ownerfix/pkg/denial"
)

func scan(r io.Reader) (matched []string, tooLong int, err error) {
	err = denial.Scanner{
		Match:   func(line []byte) { matched = append(matched, string(line)) },
		TooLong: func() { tooLong++ },
	}.Scan(r)
	return matched, tooLong, err
}

func TestScanReadsLongLinesWholeAndSkipsLongerOnes(t *testing.T) {
	longest := strings.Repeat("x", denial.MaxLineBytes-len(webRefused)) + webRefused
	matched, tooLong, err := scan(
		strings.NewReader(longest + "\n" + longest + longest + longest + "\nquiet\n" + webRefused))
	require.NoError(t, err)
	require.Len(t, matched, 2)
	assert.Len(t, matched[0], denial.MaxLineBytes)
	assert.Equal(t, webRefused, matched[1])
	assert.Equal(t, 1, tooLong)
}

func TestScanHoldsBackALineThatWasCut(t *testing.T) {
	cut := errors.New("cut")
	matched, _, err := scan(io.MultiReader(strings.NewReader("1 "+webRefused+"\n2 "+webRefused), iotest.ErrReader(cut)))
	require.ErrorIs(t, err, cut)
	assert.Equal(t, []string{"1 " + webRefused}, matched)
}

type choppy struct {
	io.Reader
	random *rand.Rand
}

func (c choppy) Read(p []byte) (int, error) { return c.Reader.Read(p[:1+c.random.IntN(len(p))]) }

func TestScanFindsTheSameHoweverTheStreamIsChopped(t *testing.T) {
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		var text strings.Builder
		var want []string
		wantTooLong := 0
		for range 40 {
			line := strings.Repeat("cannot owner", random.IntN(1<<random.IntN(18)))
			if random.IntN(2) == 0 {
				line += webRefused
			}
			if len(line) > denial.MaxLineBytes+100 {
				wantTooLong++
			} else if strings.HasSuffix(line, webRefused) {
				want = append(want, line)
			}
			text.WriteString(line + "\n")
		}
		matched, tooLong, err := scan(choppy{strings.NewReader(text.String()), random})
		require.NoError(t, err)
		require.True(t, assert.ObjectsAreEqual(want, matched), "seed %d", seed)
		require.Equal(t, wantTooLong, tooLong, "seed %d", seed)
	}
}

func TestScanAllocatesNothingForLinesThatDoNotMatch(t *testing.T) {
	allocations := func(lines int) float64 {
		text := bytes.Repeat([]byte(`{"level":"info","msg":"cannot set the owner, so all is as it was"}`+"\n"), lines)
		return testing.AllocsPerRun(5, func() { assert.NoError(t, denial.Scanner{}.Scan(bytes.NewReader(text))) })
	}
	assert.Equal(t, allocations(1), allocations(100_000))
}
