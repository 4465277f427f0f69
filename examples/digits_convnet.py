"""A small convolutional network reads scikit-learn's 8 × 8 handwritten digits."""

from sklearn.datasets import load_digits

from chainrule import nn

nn.seed(0)
digits = load_digits()
images = digits.images[:, None] / 16
x_train, x_test, y_train, y_test = nn.data.train_test_split(images, digits.target)

model = nn.Sequential(
    nn.Conv2d(1, 8, 3, padding=1),
    nn.ReLU(),
    nn.MaxPool2d(2),
    nn.Conv2d(8, 16, 3, padding=1),
    nn.ReLU(),
    nn.MaxPool2d(2),
    nn.Flatten(),
    nn.Linear(16 * 2 * 2, 10),
)
optimizer = nn.Adam(model.parameters(), lr=0.01)

if __name__ == "__main__":
    history = nn.fit(model, x_train, y_train, nn.cross_entropy, optimizer, epochs=6, batch_size=32)
    for epoch, loss in enumerate(history.loss):
        print(f"epoch {epoch}: loss {loss:.4f}")
    print(f"test accuracy {nn.accuracy(nn.predict(model, x_test), y_test):.0%}")
