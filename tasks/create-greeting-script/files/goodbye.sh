#!/bin/sh
echo "See you soon."
