import threading
import time


def main():
    threading.stack_size(1 << 16)
    for _ in range(2000):
        threading.Thread(target=time.sleep, args=[60], daemon=True).start()
