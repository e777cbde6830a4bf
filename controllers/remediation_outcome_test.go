package controllers

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAnAccountThatAnotherAuthorizerDeniesIsReviewedEverMoreRarely(t *testing.T) {
	assert.Equal(t, 250*time.Millisecond, reviewPause(-time.Second))
	reviews := 0
	for waited := time.Duration(0); waited < time.Hour; waited += reviewPause(waited) {
		reviews++
	}
	assert.Less(t, reviews, 30)
}
