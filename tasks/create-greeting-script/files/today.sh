#!/bin/sh
date +%F
