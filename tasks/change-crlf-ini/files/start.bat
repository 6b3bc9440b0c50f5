@echo off
spooler.exe printer.ini
