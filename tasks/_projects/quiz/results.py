from teams import fmt

with open("points.txt") as file:
    points = [int(line) for line in file]

print("team:", fmt(" night owls "))
print("final score:", sum(points) * 3)
