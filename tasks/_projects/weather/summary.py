from stats import avg, spread

with open("rain.txt") as file:
    rain = [int(line) for line in file]

print("total rain:", sum(rain), "mm")
print("daily mean:", round(avg(rain)), "mm")
print("spread:", spread(rain), "mm")
