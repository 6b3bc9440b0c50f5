test:
	gcc -Wall -Isrc -o run-tests tests/test.c src/*.c
	./run-tests

.PHONY: test
